"""A vLLM platform with no device, and a model with no weights. Everything above the worker is vLLM's own.

vLLM finds both through the entry points in vllm_standin-0.dist-info, once this folder's parent is on PYTHONPATH.
"""


def platform_class() -> str:
    return "vllm_standin.platform.StandInPlatform"


def register_model() -> None:
    """Hand vLLM the class itself. Given only a name, it imports all of itself again in a subprocess to inspect it."""
    from vllm import ModelRegistry

    from vllm_standin.model import StandInForCausalLM

    ModelRegistry.register_model("StandInForCausalLM", StandInForCausalLM)
