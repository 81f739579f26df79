"""The user's own data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from centerbench import Case, Dataset, DatasetInfo, InputError
from centerbench.core.dataset import Split
from centerbench.io.cases import THINNING, CaseFiles
from centerbench.io.layouts import Layout, find_layout
from centerbench.io.paths import TIFF, entries, extension
from centerbench.io.settings import Settings, read_settings
from centerbench.io.units import user_spacing, user_unit


@dataclass(frozen=True)
class Folder(Dataset):
    """Your own images/, masks/ and centerlines/, matched by name, with an optional dataset.toml.

    The other fields replace the keys of the same name in that file.
    """

    data: Path
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    dark: bool | None = None
    label: str | None = None
    channel: int | None = None

    def info(self) -> DatasetInfo:
        layout, settings = self._layout, self._layout.settings
        thinned = bool(layout.masks) and not layout.centerlines and settings.reading.thin
        return DatasetInfo(
            settings.name or Path(self.data).resolve().name,
            version="1",  # each case's own version covers its files and settings
            ranking=settings.ranking or ("netmets_f1" if self._is_microscopy() else "f1_r1"),
            synthetic=settings.synthetic,
            credit=settings.credit,
            reference_method=THINNING if thinned else settings.reference_method,
        )

    def cases(self, split: Split) -> Sequence[Case]:
        layout = self._layout
        try:
            assigned = layout.settings.assign(layout.cases)
        except InputError as error:
            raise InputError(f"{Path(self.data, 'dataset.toml')}: {error}") from error
        return [
            CaseFiles(
                layout.images.get(name),
                layout.masks.get(name),
                layout.centerlines.get(name),
                layout.settings.reading_of(name),
            ).case(name, group)
            for name, (home, group) in assigned.items()
            if home == split
        ]

    def tolerance(self, case: Case) -> float:
        return self._layout.settings.tolerance or super().tolerance(case)

    @cached_property
    def _layout(self) -> Layout:
        folder = Path(self.data).absolute()
        tomls = [path for path in entries(folder) if path.name.casefold().startswith("dataset.toml")]
        if tomls and tomls[0].suffix.casefold() != ".toml":
            raise InputError(f"{tomls[0]} would be ignored: name it dataset.toml, or remove it")
        settings = read_settings(tomls[0]) if tomls else Settings()
        how = settings.reading
        if self.spacing is not None:
            how = replace(how, spacing=tuple(user_spacing(self.spacing).tolist()))
            settings = replace(settings, spacings={})
        how = replace(
            how,
            unit=how.unit if self.unit is None else user_unit(self.unit),
            dark=how.dark if self.dark is None else self.dark,
            label=how.label if self.label is None else self.label,
            channel=how.channel if self.channel is None else self.channel,
        )
        return find_layout(folder, replace(settings, reading=how))

    def _is_microscopy(self) -> bool:
        if unit := self._layout.settings.reading.unit:
            return unit != "mm"
        first = next(iter((self._layout.images or self._layout.masks).values()))
        return any(extension(path) in TIFF for path in (entries(first) if first.is_dir() else [first]))
