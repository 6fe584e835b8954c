"""The signatures by which vLLM recognises a model that generates text. The worker never calls them."""

import torch


class StandInForCausalLM(torch.nn.Module):
    def __init__(self, vllm_config: object, prefix: str = "") -> None:
        raise NotImplementedError

    def forward(self, input_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def compute_logits(self, hidden_states: torch.Tensor, sampling_metadata: object) -> torch.Tensor:
        raise NotImplementedError
