"""Plain text as LaTeX source: pure ASCII that prints as the text, with no package needed."""

import re
import unicodedata

from qrcaudit.report.paging import LONGEST_WORD


def _pairs(listing: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in listing.split()}


_COMMANDS = _pairs(
    r"\textbackslash ~textasciitilde ^textasciicircum <textless >textgreater |textbar "
    "`textasciigrave –textendash —textemdash ‘textquoteleft ’textquoteright “textquotedblleft "
    "”textquotedblright …ldots •textbullet °textdegree §S †dag ‡ddag ßss øo ØO æae ÆAE œoe ŒOE "
    "łl ŁL ıi £pounds €texteuro ©copyright"
)
_MATHEMATICS = _pairs(
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu "
    "νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta "
    "∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ≤leq ≥geq ≠neq ≈approx ≡equiv "
    "∼sim ≪ll ≫gg ∝propto ±pm ∓mp ×times ÷div ·cdot ⋅cdot →rightarrow ←leftarrow ↑uparrow "
    "↓downarrow ↔leftrightarrow ⇒Rightarrow ∞infty √surd ∑sum ∏prod ∂partial ∇nabla ∈in ⊗otimes "
    "⊕oplus ⟨langle ⟩rangle ‖Vert ℓell ħhbar ℏhbar ●bullet ○circ ★star ✓surd"
)
_ACCENTS = _pairs(
    "\u0300` \u0301' \u0302^ \u0303~ \u0304= \u0306u \u0307. \u0308\" \u030ar \u030bH \u030cv "
    "\u0327c"
)
_TRANSLATIONS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a line break, a bare [ or * would be read as the break's argument.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"\\{name}{{}}" for character, name in _COMMANDS.items()},
    **{character: f"\\ensuremath{{\\{name}}}" for character, name in _MATHEMATICS.items()},
    "−": r"\ensuremath{-}",
    "′": r"\ensuremath{'}",
    "⁄": "/",
    '"': r"\texttt{\char34}",
    "\u00a0": "~",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")


def escape(text: str) -> str:
    """One paragraph of text. A character that LaTeX lacks prints as its code point, [U+4E2D]."""
    words = re.split(r"[^\S\u00a0]+", unicodedata.normalize("NFC", text).strip())
    return " ".join(map(_word, words))


def escape_line(line: str) -> str:
    """One line of code, with its spaces kept."""
    indented = "\\ ".join(map(_word, line.expandtabs(4).split(" ")))
    return "\\mbox{}" + indented.replace("'", r"\textquotesingle{}")


def _word(word: str) -> str:
    joint = r"\allowbreak{}" if len(word) > LONGEST_WORD else ""
    return _LIGATURE.sub(r"\1{}", joint.join(map(_character, word)))


def _character(character: str) -> str:
    if character in _TRANSLATIONS:
        return _TRANSLATIONS[character]
    if character.isascii():
        return character if character.isprintable() else ""
    base, *marks = list(unicodedata.normalize("NFD", character))
    if len(marks) == 1 and base.isascii() and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    plain = unicodedata.normalize("NFKC", character)
    if plain == character:
        return f"{{[}}U+{ord(character):04X}{{]}}"
    inner = "".join(map(_character, plain))
    form = unicodedata.decomposition(character).split()[0]
    command = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}.get(form)
    return f"{command}{{{inner}}}" if command else inner
