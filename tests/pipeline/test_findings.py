from voxprop.pipeline.report.findings import Claim, details, judged, not_tested, overview


def test_a_claim_states_each_finding_and_sums_them_up():
    findings = [not_tested("it was not run", "d"), judged(False, "R² 0.0", "c")]
    findings += [judged(True, "R² 0.9", name) for name in "ab"]
    claim = Claim("It learns.", "R² is over 0.5", findings)
    assert overview([claim]).endswith(
        "| It learns. | Holds on a and b. Does not hold on c. Not tested on d. |"
    )
    assert details([claim]).startswith(
        "*It learns.* It holds if R² is over 0.5.\n\n"
        "- **Not tested** on d: it was not run.\n- **Does not hold** on c: R² 0.0.\n"
    )


def test_a_claim_without_findings_is_not_tested():
    assert Claim("It learns.", "", []).outcome == "Not tested."
    assert Claim("It learns.", "", [judged(True, "R² 0.9")]).outcome == "Holds."
