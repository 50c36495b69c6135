"""A catalogue of three drawn apps and its index, made without Ray from the drawn index's real parts."""

import shutil

from uiscope import Index, index_catalogue

BANK, MUSIC, COINS = "tallybank/android/4.2", "hushwave/android/8.7", "coinfold/ios/1.9"


def copy_sets(catalogue, source, *sets):
    for name in sets:
        shutil.copytree(catalogue / name, source / name)
    return source


def copy_parts(drawn_index, index):
    """With these in place no model has to load."""
    return shutil.copytree(drawn_index, index, ignore=shutil.ignore_patterns("manifests", "screens"))


def first_run(source, index, **options):
    return index_catalogue(source, index, **{"recipe": "fast", "saliency": "bms"} | options)


def entries(index):
    return {str(entry.id): entry for entry in Index.open(index).snapshot.sets}


def during_the_run(monkeypatch, executor, action):
    """Do `action` once, after the next run on `executor` has listed its files and before it reads them."""
    process = executor.process

    def disturbed(*arguments):
        monkeypatch.setattr(executor, "process", process)
        action()
        return process(*arguments)

    monkeypatch.setattr(executor, "process", disturbed)
