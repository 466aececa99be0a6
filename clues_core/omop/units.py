"""Units of measured values, and the factors between them."""

import re
from dataclasses import dataclass

# For a vocabulary that was loaded without UCUM.
WELL_KNOWN = {
    8554: "%",
    8582: "cm",
    8713: "g/dL",
    8749: "umol/L",
    8753: "mmol/L",
    8840: "mg/dL",
    9529: "kg",
    9579: "mmol/mol",
}

_PREFIXES = {"k": 1e3, "": 1.0, "d": 1e-1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_AMOUNT = re.compile(r"([kdcmunpf]?)(g|mol|eq|u|l|m)")
_COUNT = re.compile(r"(?:x?10[*^e](\d{1,2}))?")
_SPELLINGS = {"percent": "%", "lbav": "lb", "lbs": "lb", "ozav": "oz", "inus": "in", "ini": "in", "bpm": "/min"}
# Each is its kind, and the factor and offset that lead to that kind's base unit.
_OTHERS = {
    "lb": ("g", 453.59237, 0.0),
    "oz": ("g", 28.349523125, 0.0),
    "in": ("m", 0.0254, 0.0),
    "cel": ("temperature", 1.0, 0.0),
    "degf": ("temperature", 5 / 9, -160 / 9),
    "mmhg": ("pressure", 1.0, 0.0),
    "kpa": ("pressure", 7.50062, 0.0),
    "%": ("%", 1.0, 0.0),
}
_FILLERS = re.compile(
    r"\b(serum|plasma|blood|urine|fasting|random|total|level|measurement|test|lab|concentration|ionized|direct|indirect|conjugated"
    r"|ldl|hdl|vldl|non|low|high|density|lipoprotein)\b"
)
_GRAMS_PER_MOLE = {
    "glucose": 180.16, "cholesterol": 386.65, "triglyceride": 885.7, "triglycerides": 885.7, "creatinine": 113.12,
    "urea": 60.06, "urea nitrogen": 28.014, "cortisol": 362.46, "testosterone": 288.42, "phosphate": 30.974,
    "urate": 168.11, "uric acid": 168.11, "bilirubin": 584.66, "calcium": 40.078,
    "magnesium": 24.305, "iron": 55.845, "lactate": 90.08, "hemoglobin": 16_114.5, "haemoglobin": 16_114.5,
}  # fmt: skip
_CHARGES = {"sodium": 1, "potassium": 1, "chloride": 1, "bicarbonate": 1, "calcium": 2, "magnesium": 2}
_HBA1C = "hba1c"


@dataclass(frozen=True)
class Conversion:
    factor: float = 1.0
    offset: float = 0.0

    def of(self, value: float) -> float:
        return value * self.factor + self.offset


SAME = Conversion()


def analyte_of(name: str) -> str:
    """What a test measures, by its name, where its units depend on that. Otherwise empty."""
    name = name.lower()
    if re.search(r"a1c\b|glyc(osyl)?ated ha?emoglobin", name):
        return _HBA1C
    words = re.sub(r"[^a-z0-9/]+", " ", re.split(r"\[| in |\(|--", name)[0])
    found = " ".join(_FILLERS.sub("", words).split()) or "cholesterol" * bool(re.search(r"\b[lh]dl\b", words))
    return found if found in _GRAMS_PER_MOLE or found in _CHARGES else ""


def is_known(unit: str) -> bool:
    return _parsed(_key(unit)) is not None


def conversion(source: str, target: str, analyte: str = "") -> Conversion | None:
    """None where no factor is known."""
    if _key(source).replace("/", "") == _key(target).replace("/", ""):
        return SAME
    a, b = (_in_base(_key(unit), analyte) for unit in (source, target))
    if a is None or b is None or a[0] != b[0]:
        return None
    return Conversion(float(f"{a[1] / b[1]:.12g}"), float(f"{(a[2] - b[2]) / b[1]:.12g}"))


def _key(unit: str) -> str:
    text = re.sub("[μµ]|mc(?=g)", "u", unit.lower())
    text = re.sub(r"\{.*?\}|[\[\]\s_']|(?<=m)\^(?=2)", "", text).replace("iu", "u").replace("mm3", "ul")
    # Filtration rates are written with and without the body's surface.
    return "ml/min" if re.match("ml/?min", text) else _SPELLINGS.get(text, text)


def _parsed(key: str) -> tuple[str, float, float] | None:
    if key in _OTHERS:
        return _OTHERS[key]
    top, over, bottom = key.partition("/")
    above, below = _AMOUNT.fullmatch(top), _AMOUNT.fullmatch(bottom)
    if over and below and (count := _COUNT.fullmatch(top)):
        return f"count/{below[2]}", 10 ** int(count[1] or 0) / _PREFIXES[below[1]], 0.0
    if not above or (over and not below):
        return None
    if not below:
        return above[2], _PREFIXES[above[1]], 0.0
    return f"{above[2]}/{below[2]}", _PREFIXES[above[1]] / _PREFIXES[below[1]], 0.0


def _in_base(key: str, analyte: str) -> tuple[str, float, float] | None:
    if (found := _parsed(key)) is None:
        return None
    kind, factor, _ = found
    if kind == "mol/mol" and analyte == _HBA1C:  # the master equation from IFCC to NGSP units
        return "%", 91.48 * factor, 2.152
    if kind == "g/l" and analyte in _GRAMS_PER_MOLE:
        return "mol/l", factor / _GRAMS_PER_MOLE[analyte], 0.0
    if kind == "eq/l" and analyte in _CHARGES:
        return "mol/l", factor / _CHARGES[analyte], 0.0
    return found
