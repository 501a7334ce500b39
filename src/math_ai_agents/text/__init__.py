"""A report as text or as HTML. Both know the report's format, and no chapter."""

from math_ai_agents.text.markup import report_html
from math_ai_agents.text.plain import report_text

__all__ = ["report_html", "report_text"]
