from .chapters.ch08_off_policy_evaluation.evaluation import (
    OffPolicyEvaluation as OffPolicyEvaluation,
)
from .chapters.ch08_off_policy_evaluation.evaluation import (
    evaluate_off_policy as evaluate_off_policy,
)
from .chapters.ch14_transition_model_bound.bound import ModelErrorBound as ModelErrorBound
from .chapters.ch14_transition_model_bound.bound import model_error_bound as model_error_bound
from .chapters.ch15_ranking_certificate.certificate import RankingCertificate as RankingCertificate
from .chapters.ch15_ranking_certificate.certificate import certify_ranking as certify_ranking
from .chapters.ch16_agent_audit.api import audit as audit
from .chapters.ch16_agent_audit.result import Audit as Audit
from .chapters.ch17_scores_and_reliability.scoring import Scores as Scores
from .chapters.ch17_scores_and_reliability.scoring import score as score
from .chapters.ch18_comparing_agents.comparing import Comparison as Comparison
from .chapters.ch18_comparing_agents.comparing import compare as compare
from .chapters.ch19_budgets_and_retries.budgeting import Budget as Budget
from .chapters.ch19_budgets_and_retries.budgeting import budget as budget
from .core import Report as Report
from .core import analyze as analyze
from .core import report_text as report_text
from .errors import InputError as InputError
from .interval import Interval as Interval
from .notebook.sliders import explore as explore
from .plotting import figure_svg as figure_svg
from .results.loading import load_results as load_results
from .results.results import Results as Results
from .solver import Solution as Solution
from .solver import solve as solve
from .worlds.loading import load_world as load_world
from .worlds.logs import Log as Log
from .worlds.logs import load_log as load_log
from .worlds.logs.recording import record_log as record_log
from .worlds.world import World as World

__version__: str
