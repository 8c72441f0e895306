"""Take all but a tenth of the first GPU's free memory, until standard input closes. It needs only the driver."""

import ctypes
import sys

cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
device, context, block = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64()
free, total = ctypes.c_size_t(), ctypes.c_size_t()


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with status {status}")


call("cuInit", 0)
call("cuDeviceGet", ctypes.byref(device), 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
call("cuCtxSetCurrent", context)
call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
held = free.value * 9 // 10
call("cuMemAlloc_v2", ctypes.byref(block), ctypes.c_size_t(held))
print(held, flush=True)
sys.stdin.read()
