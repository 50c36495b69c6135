"""The replica that holds the recipe's model: it embeds uploads and words, and classifies."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from uiscope.encoding.images import ImageEncoder
from uiscope.encoding.preprocess import shrink
from uiscope.encoding.prompts import CATEGORIES, label_embeddings, text_encoder
from uiscope.encoding.recipe import Recipe
from uiscope.encoding.samples import sample_screens
from uiscope.products.embedding import EmbeddingProduct
from uiscope.queries.query_screens import QueryScreens, new_query
from uiscope.queries.screens import text_terms
from uiscope.service.batching import Batcher, Model
from uiscope.service.following import Follower, LoadedSnapshot, SnapshotStatus
from uiscope.service.messages import Embedded, File, Reply, answer, returning_errors
from uiscope.service.replicas import node_cores, start_backend


@dataclass(frozen=True)
class _Towers:
    """A recipe's image model and text model."""

    images: Model
    texts: Model


class Encoder:
    """The deployment that embeds uploads and words, and answers what needs the text model."""

    def __init__(self, index: str, threads: int | None) -> None:
        start_backend()
        self._threads = threads or node_cores()
        self._towers: dict[Recipe, _Towers] = {}
        self._screens, self._texts = Batcher(), Batcher()
        self._follower = Follower(index, self._load)
        self._follower.start()

    async def ping(self) -> SnapshotStatus:
        """Answered only once the model is loaded."""
        return self._follower.status()

    @returning_errors
    async def embed_screens(
        self, files: Sequence[File], platform: str, like_set: str, needs: Sequence[str]
    ) -> Embedded:
        """Files are decoded before they join a batch, so a bad one never meets another request's.

        Without a `platform`, they have that of the set `like_set`, if one is named.
        """
        snapshot = self._follower.snapshot
        platform = platform or (like_set and snapshot.resolve(like_set).id.platform)

        def embed(model: Model) -> QueryScreens:
            return new_query(snapshot, "upload", files, platform, needs, {EmbeddingProduct.name: model})

        query, batches = await self._screens.call(embed, self._towers_of(snapshot).images)
        return Embedded(query, snapshot.recipe.digest, batches)

    @returning_errors
    async def embed_texts(self, texts: Sequence[str]) -> Embedded:
        """Unlike the command line's, these are not cached on disk, where they would push labels out."""
        snapshot = self._follower.snapshot
        terms, batches = await self._texts.call(partial(text_terms, texts), self._towers_of(snapshot).texts)
        return Embedded(terms, snapshot.recipe.digest, batches)

    @returning_errors
    async def ask(self, command: str, given: Mapping[str, Any]) -> Reply:
        """For questions that need the model throughout."""
        return await asyncio.to_thread(answer, self._follower, command, given)

    def _towers_of(self, snapshot: LoadedSnapshot) -> _Towers:
        snapshot.recipe.require_model()
        return self._towers[snapshot.recipe]

    def _load(self, snapshot: LoadedSnapshot) -> None:
        """Load a recipe's towers and run each on one input and on several, so that no request has to."""
        recipe = snapshot.recipe
        if recipe.model is None or recipe in self._towers:
            return
        images, texts = ImageEncoder(recipe, threads=self._threads), text_encoder(recipe, self._threads)
        towers = _Towers(images.embed, texts.embed)
        for count in 1, 5:
            towers.images([shrink(screen, recipe, "android") for screen in sample_screens(count)])
            towers.texts(["a screen"] * count)
        label_embeddings(recipe, CATEGORIES)
        self._towers[recipe] = towers
