"""What count models are called, and whom to cite for them."""

from collections.abc import Iterable

from engine.structures.catalogue import Model


def spelled_out(model: Model) -> str:
    """The full name with the abbreviation that tables use: "zero-inflated Poisson (ZIP)"."""
    name = model.label.removesuffix(f" ({model.family.short_label})")
    return name if name == model.mention else f"{name} ({model.mention})"


def abbreviations(models: Iterable[Model]) -> str:
    """A key for a table's note."""
    meanings: dict[str, str] = {}
    for model in models:
        family, structure = model.family, model.structure
        if Model(family).mention not in model.mention.split():
            meanings[model.short_label] = model.label.replace(" (NB2)", "")
            continue
        if family.dispersion:
            name = family.label.removesuffix(f" ({family.short_label})")
            opening = "" if name == family.short_label.lower() else f"{name}, with "
            meanings[family.short_label] = f"{opening}variance {family.variance_formula}"
        if structure.short_label.isupper():
            meanings[structure.short_label] = structure.label
    return "; ".join(f"{key}: {meaning}" for key, meaning in meanings.items()) + ("." if meanings else "")


def model_sources(models: list[Model]) -> list[str]:
    return sorted({own.citation for model in models for own in (model.family, model.structure)} - {""})
