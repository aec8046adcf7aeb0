"""The URLs of shared stores, and colleagues in one search. test_smoke.py has the real server."""

import http.server
import threading
from pathlib import Path

import optuna
import pytest
import yaml

from voxprop.errors import InputError
from voxprop.pipeline import plan, settings, sharing
from voxprop.pipeline.search import trials as search
from voxprop.pipeline.tracking.tracker import Tracker
from voxprop.studies.electrode import search as two_phase

SPACE = {"x": {"default": 2.0, "low": 0.1, "high": 10}, "n": {"default": 3, "low": 1, "high": 5}}


def refusal(function, *arguments):
    with pytest.raises(InputError) as caught:
        function(*arguments)
    message = str(caught.value)
    assert "\n" not in message and "; " in message and "hunter2" not in message
    return message


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("mlflow", "https://ann:hunter2@127.0.0.1"),
        ("mlflow", "https://hunter2@127.0.0.1"),
        ("mlflow", "http://127.0.0.1/?access_token=hunter2"),
        ("optuna", "postgresql://optuna:a/b@c:hunter2#@127.0.0.1/optuna"),
        ("optuna", "postgresql://127.0.0.1/optuna?user=ann&password=hunter2"),
        ("optnua", "postgresql://:hunter2@127.0.0.1/optuna"),
    ],
)
def test_a_password_in_a_url_is_refused_and_not_repeated(name, url):
    message = refusal(sharing.stores, {"stores": {name: url}})
    assert "PGPASSWORD" in message and "MLFLOW_TRACKING_PASSWORD" in message


def test_a_password_never_reaches_params(project, monkeypatch):
    monkeypatch.setenv("URL", "postgresql://ann:hunter2@127.0.0.1/optuna")
    for override in "postgresql://ann:hunter2#@127.0.0.1/a?b=c", "${oc.env:URL}":
        assert "PGPASSWORD" in refusal(settings.write, [f"stores.optuna={override}"])
    assert not (project / "params.yaml").exists()


def test_only_valid_urls_are_taken():
    for name, url in [
        ("mlflow", "ann:hunter2@127.0.0.1:5000"),
        ("mlflow", "sqlite:///other.db"),
        ("mlflow", 5000),
        ("optuna", "optuna.db"),
        ("optuna", "sqlite:///:memory:"),
    ]:
        assert f"stores.{name} is not a valid URL" in refusal(
            sharing.stores, {"stores": {name: url}}
        )
    assert "stores: " in refusal(sharing.stores, {"stores": "https//ann:hunter2"})
    for url in "postgresql+psycopg://ann@127.0.0.1:5432/db?passfile=p", "sqlite:////a b/c:d@e.db":
        stores = {"mlflow": "https://[::1]:5000/team/", "optuna": url}
        assert vars(sharing.stores({"stores": stores})) == stores
    assert vars(sharing.stores({})) == {"mlflow": None, "optuna": None}


def test_the_plan_refuses_a_store_that_does_not_answer(project, closed):
    params = settings.compose(["run.studies=[thermal]"])
    (project / "text.db").write_text("no database " * 20)
    for name, url, cause in [
        ("mlflow", f"http://127.0.0.1:{closed}", "Connection refused"),
        ("optuna", f"sqlite:///{project}/nowhere/a.db", "unable to open"),
        ("optuna", "sqlite:///text.db", "not a database"),
        ("optuna", f"postgres://127.0.0.1:{closed}/a", "correct the URL"),
        ("optuna", f"mysql+cymysql://127.0.0.1:{closed}/a", "install that driver"),
    ]:
        params["stores"] = {name: url}
        Path("params.yaml").write_text(yaml.safe_dump({"stores": params["stores"]}))
        message = refusal(plan.write, params)
        assert url in message and cause in message
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(200, "correct the URL"), (404, "correct the URL"), (401, "MLFLOW_TRACKING_PASSWORD")],
)
def test_a_server_of_another_kind_gets_one_line(become, monkeypatch, status, remedy):
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"<html>\n{self.headers}".encode())
            sent.append(self.headers["Authorization"])

    sent = []
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "hunter2")
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as other:
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        become("ann", mlflow=f"http://127.0.0.1:{other.server_port}")
        message = refusal(Tracker("study").connect)
        other.shutdown()
    assert remedy in message and "Bearer hunter2" in sent


def loss(drawn):
    return (drawn["x"] - 1) ** 2 + drawn["n"]


def searching(objective, count=8):
    options = {"maximise": False, "random_trials": 3, "seed": 0, "planned": []}
    found = search.trials("one", SPACE, objective, count=count, **options)
    return [(trial.params, trial.value) for trial in found]


def test_colleagues_in_one_search_get_what_each_would_alone(become, project):
    become("alone")
    whole, url = searching(loss), f"sqlite:///{project}/team.db"
    anns, bobs = [], []

    def overtaken(drawn):
        """While Ann's fourth trial runs, Bob starts the same search and gets two further."""
        anns.append(drawn)
        if len(anns) == 4:
            become("bob", optuna="sqlite:///../team.db")
            assert searching(lambda drawn: bobs.append(drawn) or loss(drawn), 6) == whole[:6]
        return loss(drawn)

    become("ann", optuna=url)
    assert searching(overtaken) == whole
    drawn = [params for params, _ in whole]
    assert (anns, bobs) == (drawn[:4] + drawn[6:], drawn[3:6])
    stored = optuna.load_study(study_name="one", storage=url).trials
    assert [(trial.params, trial.value) for trial in stored] == whole
    assert not (project / "ann/optuna.db").exists()


def test_a_second_phase_takes_no_value_found_under_other_fixed_settings(become):
    """A colleague's first phase may end otherwise: their processor rounds differently."""
    options = {"count": 6, "random_trials": 4, "maximise": False, "seed": 0}
    options |= {"once": ["x"], "later": ["n"], "refined": 0}
    become("ann")
    two_phase.run("p/s/a", SPACE, loss, lambda: None, **options)
    (first,) = [n for n in optuna.get_all_study_names("sqlite:///optuna.db") if "-random" in n]
    optuna.delete_study(study_name=first, storage="sqlite:///optuna.db")
    found = two_phase.run("p/s/a", SPACE, lambda drawn: -loss(drawn), lambda: None, **options)
    assert all(trial["value"] == -loss(trial["settings"]) for trial in found["trials"])
