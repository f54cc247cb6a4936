"""The number of cores on a device, for kernels that size their grid by it."""

import functools

import torch
import triton

# Any count gives the same results; this one stands in under the interpreter and on back ends that report none.
FALLBACK_CORES = 4


@functools.cache
def core_count(device: torch.device) -> int:
    """Return the device's multiprocessor count. The driver is asked on first use, so importing needs no GPU."""
    if device.type != "cuda" or triton.knobs.runtime.interpret:
        return FALLBACK_CORES
    properties = triton.runtime.driver.active.utils.get_device_properties(device.index)
    return int(properties.get("multiprocessor_count", FALLBACK_CORES))
