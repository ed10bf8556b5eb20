import pytest

from viewer.formats.sequences import sequence_of


@pytest.mark.parametrize(
    ("name", "details", "expected"),
    [
        ("AX T1 POST", {}, "contrast T1"),
        ("Ax T1+C", {}, "contrast T1"),
        ("case_007_t1ce.nii.gz", {}, "contrast T1"),
        ("t1_mprage_sag_p2", {"agent": True}, "contrast T1"),
        ("AX T1 PRE", {"agent": True}, "unenhanced T1"),
        ("T1 non-contrast", {}, "unenhanced T1"),
        ("T1 post-op", {}, "T1"),
        ("T1 pre-op Gd", {}, "contrast T1"),
        ("Ax T1 FLAIR", {"echo": 24, "repetition": 2200, "inversion": 860}, "T1"),
        ("t2_tirm_tra_dark-fluid", {}, "FLAIR"),
        ("sub-01_T2w.nii", {}, "T2"),
        ("AX T2 POST", {"agent": True}, "T2"),
        ("ep2d_diff_ADC", {"echo": 90}, "diffusion"),
        ("", {"echo": 110, "repetition": 9000, "inversion": 2500}, "FLAIR"),
        ("", {"echo": 100, "repetition": 4000}, "T2"),
        ("", {"echo": 12, "repetition": 500, "agent": True}, "contrast T1"),
        ("patient2.nii.gz", {}, ""),
        ("subject1_scan.nrrd", {}, ""),
    ],
)
def test_a_sequence_is_known_by_its_name_or_its_timing(name, details, expected):
    assert sequence_of(name, **details) == expected
