"""A worker that computes nothing: each step sleeps, then gives each decoding request one token.

STANDIN_BLOCKS is the size of the KV cache in blocks, and STANDIN_TOKEN_SECONDS what each computed token adds to a step.
STANDIN_CONTROL is a folder, read at every step:

    step           the seconds that a step takes
    hang, hang.N   while it exists, every engine, or data-parallel engine N, stops in its step
"""

import os
import time
from pathlib import Path
from typing import Any

import torch
from vllm.config import VllmConfig
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.kv_cache_interface import FullAttentionSpec, KVCacheSpec
from vllm.v1.outputs import ModelRunnerOutput

TOKEN = 3  # "w0" in the vocabulary of ../../vllm_model.go; never the end of a sequence
DEFAULT_STEP_SECONDS = 0.01


class StandInWorker:
    def __init__(self, vllm_config: VllmConfig, **_: Any) -> None:
        self._control = Path(os.environ["STANDIN_CONTROL"])
        self._hang_files = ("hang", f"hang.{vllm_config.parallel_config.data_parallel_rank}")
        self._token_seconds = float(os.environ.get("STANDIN_TOKEN_SECONDS", "0"))
        self._spec = FullAttentionSpec(
            block_size=vllm_config.cache_config.block_size,
            num_kv_heads=1,
            head_size=16,
            dtype=torch.float16,
            use_mla=False,
        )
        self._lengths: dict[str, int] = {}  # prompt and generated tokens, by request

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_spec(self) -> dict[str, KVCacheSpec]:
        return {"layer": self._spec}

    def determine_available_memory(self) -> int:
        return int(os.environ.get("STANDIN_BLOCKS", "1024")) * self._spec.page_size_bytes

    def execute_model(self, step: SchedulerOutput) -> ModelRunnerOutput:
        for request in step.finished_req_ids:
            self._lengths.pop(request, None)
        cached = step.scheduled_cached_reqs
        computed = dict(zip(cached.req_ids, cached.num_computed_tokens))
        for new in step.scheduled_new_reqs:
            self._lengths[new.req_id] = len(new.prompt_token_ids)
            computed[new.req_id] = new.num_computed_tokens
        if computed:
            self._wait(step.total_num_scheduled_tokens)

        # As on a GPU, a chunk that ends short of the request's last token samples nothing.
        sampled: list[list[int]] = []
        for request, done in computed.items():
            caught_up = done + step.num_scheduled_tokens[request] >= self._lengths[request]
            sampled.append([TOKEN] if caught_up else [])
            self._lengths[request] += caught_up
        return ModelRunnerOutput(
            req_ids=list(computed),
            req_id_to_index={request: i for i, request in enumerate(computed)},
            sampled_token_ids=sampled,
            logprobs=None,
            prompt_logprobs_dict={},
            pooler_output=[],
        )

    def _wait(self, tokens: int = 0) -> None:
        try:
            seconds = float((self._control / "step").read_text())
        except (FileNotFoundError, ValueError):
            seconds = DEFAULT_STEP_SECONDS
        time.sleep(seconds + tokens * self._token_seconds)
        while any((self._control / name).exists() for name in self._hang_files):
            time.sleep(0.02)

    def _nothing(self, *_: Any, **__: Any) -> None:
        """There is no device to prepare or release."""

    execute_dummy_batch = _wait
    init_device = load_model = initialize_from_config = initialize_cache = _nothing
    compile_or_warm_up_model = shutdown = _nothing
