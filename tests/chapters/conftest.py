import pytest

from math_ai_agents import figure_svg


@pytest.fixture(params=["described", pytest.param("drawn", marks=pytest.mark.slow)])
def has_figure(request):
    """Drawing costs more than most reports, so the quick run only asks that there be panels."""

    def check(report):
        return "<svg" in figure_svg(report) if request.param == "drawn" else bool(report["panels"])

    return check
