"""Starts an engine."""

from coprover.agent.collecting import collect_seldom

if __name__ == "__main__":
    collect_seldom()
    from coprover.agent.engine.process import main

    main()
