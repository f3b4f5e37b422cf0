"""Replaces each OpenML suite in a study by its datasets."""

import json

from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_runner.study.spec import DatasetSpec, Study


def expand_suites(study: Study, store: Store, remember: bool) -> Study:
    """A suite keeps the members with which it was first staged, so a study cannot change under way."""

    def members(spec: DatasetSpec) -> list[DatasetSpec]:
        if not spec.suite:
            return [spec]
        key = f"datasets/{spec.key}.json"
        if (content := store.read(key)) is None:
            from overtune_runner.data.openml_source import fetch_suite

            try:
                content = json.dumps(fetch_suite(spec.suite)).encode()
            except OvertuneError as error:
                raise type(error)(f"Suite {spec.suite}: {error}") from None
            if remember:
                store.write(key, content)
        return [DatasetSpec(openml=member) for member in json.loads(content)]

    return study.replace_datasets(members)
