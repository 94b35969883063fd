import inspect
from pathlib import Path

from pocml_experiments.api_reference import public_modules, reference

PAGE = Path(__file__).resolve().parents[2] / "docs" / "api.md"


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), (
        "run: python -m pocml_experiments.api_reference docs/api.md"
    )


def test_every_public_function_and_class_is_listed_with_a_docstring():
    page = reference()
    for module in public_modules():
        for name in module.__all__:
            item = getattr(module, name)
            if inspect.isfunction(item) or inspect.isclass(item):
                assert f"### `{name}`" in page
                assert item.__doc__ and not item.__doc__.startswith(f"{name}("), f"{name} has no docstring"
