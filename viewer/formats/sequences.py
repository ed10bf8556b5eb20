"""How a series was acquired, from what people call it and, for MR, from its timing."""

import re
from functools import partial

# The first that matches wins: a "T1 FLAIR" is a T1, and a "T2 FLAIR" a FLAIR.
_NAMES = {
    "diffusion": r"dwi|dti|adc|diff\w*|trace\w*|b1000",
    "susceptibility": r"swi|swan|t2 ?star|t2 ?\*|hemo",
    "angiography": r"tof\w*|mra|mrv|angio\w*",
    "perfusion": r"perf\w*|pwi|dsc|asl|bold|fmri",
    "T1": r"(3d|s|e)?t1\w*|mp ?rage|f?spgr|bravo",
    "FLAIR": r"\w*flair\w*|tirm|dark ?fluid",
    "T2": r"(3d|s|e)?t2\w*|stir|ciss|fiesta|haste",
    "proton density": r"pdw?",
}
_UNENHANCED = (
    r"pre(?! ?op)( ?(contrast|gad|gd))?|native?|t1n|"
    r"(non|no|without|wo|w o) ?(contrast|gad\w*|gd|ce|con)|unenhanced|ohne km"
)
_ENHANCED = r"post(?! ?op)( ?(contrast|gad|gd))?|contrast|gad\w*|gd|ce|km|t1w?(c|ce|gd|post)|c ?\+|\+ ?c"
LONGEST_T1_ECHO_MS, SHORTEST_T2_ECHO_MS, LONGEST_T1_REPETITION_MS, SHORTEST_FLAIR_INVERSION_MS = (
    35,
    60,
    1000,
    1600,
)


def sequence_of(
    name: str, agent: bool = False, echo: float = 0, repetition: float = 0, inversion: float = 0
) -> str:
    """As `Acquisition.sequence` has it. A time of 0 is unknown."""
    says = partial(_says, name)
    named = (kind for kind, pattern in _NAMES.items() if says(pattern))
    kind = next(named, "") or _by_timing(echo, repetition, inversion)
    if kind != "T1":
        return kind
    # An agent is often recorded for the whole study, so the series' own name comes first.
    return "unenhanced T1" if says(_UNENHANCED) else "contrast T1" if agent or says(_ENHANCED) else "T1"


def ct_contrast(name: str, agent: str) -> str:
    """An agent is often recorded for the whole study or not at all, so a series' own name comes first."""
    if _says(name, f"{_UNENHANCED}|ncct|nect|plain"):
        return ""
    return agent or "by its description" * _says(
        name, f"{_ENHANCED}|cta|ctv|cect|angio\\w*|arterial|venous|perf\\w*"
    )


def ct_kernel(name: str, kernel: str) -> str:
    return kernel or next((word for word in ("bone", "lung", "sharp") if _says(name, word)), "")


def _says(name: str, pattern: str) -> bool:
    words = re.sub(r"[^a-z0-9+*]+", " ", name.lower())
    return bool(re.search(rf"(?:(?<![a-z0-9])|(?=\+))(?:{pattern})(?![a-z0-9])", words))


def _by_timing(echo: float, repetition: float, inversion: float) -> str:
    if echo >= SHORTEST_T2_ECHO_MS:
        return "FLAIR" if inversion >= SHORTEST_FLAIR_INVERSION_MS else "T2"
    is_short = 0 < repetition <= LONGEST_T1_REPETITION_MS or 0 < inversion < SHORTEST_FLAIR_INVERSION_MS
    return "T1" if 0 < echo <= LONGEST_T1_ECHO_MS and is_short else ""
