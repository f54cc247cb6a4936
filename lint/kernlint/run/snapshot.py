"""A project as one pass sees it: the disk, with some files replaced by text in memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from kernlint.run.index import Facts, Index
from kernlint.run.mentions import Mentions, joined
from kernlint.run.store import digest
from kernlint.source.project import Project


@dataclass(frozen=True, slots=True)
class Inputs:
    """All that a review asked of its project. Its outcome holds while the answers have the same stamp."""

    read: list[str]
    probed: list[str]
    names: list[str]
    stamp: str

    @staticmethod
    def logged_by(project: Project) -> Inputs:
        """Stamps the bytes that the review saw, which the disk may no longer hold."""
        log = project.log
        read, probed, names = sorted(log.read, key=str), sorted(log.probed, key=str), sorted(log.names)
        stamp = _stamp(
            (digest(project.data(path)) for path in read),
            (log.probed[path] for path in probed),
            (digest(joined(project.mentions(name))) for name in names),
        )
        return Inputs([str(path) for path in read], [str(path) for path in probed], names, stamp)


class Snapshot:
    def __init__(self, index: Index, overlay: Mapping[Path, bytes]) -> None:
        self.index = index
        self.replaced = {str(path): Facts.of(path, data) for path, data in overlay.items()}
        self.mentions = Mentions(dict(index.mentions.table)) if overlay else index.mentions
        for path, data in overlay.items():
            self.mentions.rescan(str(path), data)
        self.project = Project(index.root, overlay, self.mentions.recall)
        self._exists: dict[str, bool] = {}
        self._mention_digests: dict[str, str] = {}

    def files(self) -> set[str]:
        return self.index.listing.keys() | self.replaced.keys()

    def facts(self, file: str) -> Facts:
        return self.replaced.get(file) or self.index.facts(file)

    def agrees_with(self, inputs: Inputs) -> bool:
        return inputs.stamp == _stamp(
            (self.facts(file).digest for file in inputs.read),
            map(self._probe, inputs.probed),
            map(self._mention_digest, inputs.names),
        )

    def remember_mentions(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.mentions.table:
                self.mentions.table[name] = joined(self.project.mentions(name))

    def _probe(self, file: str) -> bool:
        if file not in self._exists:
            self._exists[file] = file in self.replaced or file in self.index.listing or os.access(file, os.F_OK)
        return self._exists[file]

    def _mention_digest(self, name: str) -> str:
        if name not in self._mention_digests:
            self.remember_mentions([name])
            self._mention_digests[name] = digest(self.mentions.table[name])
        return self._mention_digests[name]


def _stamp(contents: Iterable[str], existence: Iterable[bool], mentions: Iterable[str]) -> str:
    return digest("".join(contents) + repr(list(existence)) + "".join(mentions))
