"""Agents for sparse linear bandits, behind one act/observe interface."""

from sparse_bandit_agents.base import Agent, Block, BlockAgent, Unsupported
from sparse_bandit_agents.registry import agent_names, find_agent, make_agent

__all__ = ["Agent", "Block", "BlockAgent", "Unsupported", "agent_names", "find_agent", "make_agent"]
