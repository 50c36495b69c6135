"""Sessions on real Ray, with a process for each ingress replica."""

import asyncio
import time

import pytest

from uiscope.pipelines.execution.cluster import ray_session
from uiscope.service.sessions import SESSION_SECONDS, Sessions


def test_a_session_ends_everywhere_and_for_good():
    here = Sessions("token")
    with ray_session("local"):
        import ray

        def replica():
            return ray.remote(num_cpus=0)(Sessions).remote("token")

        other = replica()
        ended, kept = asyncio.run(here.start()), ray.get(other.start.remote())
        assert ray.get(other.is_open.remote(ended)) and asyncio.run(here.is_open(kept))
        asyncio.run(here.end(ended))
        assert not ray.get(other.is_open.remote(ended))

        ray.kill(other)
        restarted = replica()
        assert ray.get([restarted.is_open.remote(cookie) for cookie in (ended, kept)]) == [False, True]

        assert not asyncio.run(Sessions("new token").is_open(kept))
        with pytest.MonkeyPatch.context() as patch:
            later = time.time() + SESSION_SECONDS + 1
            patch.setattr(time, "time", lambda: later)
            assert not asyncio.run(here.is_open(kept))
            asyncio.run(here.start())
        assert not asyncio.run(here.is_open(kept)), "A sign-in drops expired sessions from the store."

    with ray_session("local"):
        assert not asyncio.run(here.is_open(ended))
