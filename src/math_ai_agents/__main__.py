"""`python -m math_ai_agents` is the `maa` command."""

from math_ai_agents.cli import main

if __name__ == "__main__":
    main()
