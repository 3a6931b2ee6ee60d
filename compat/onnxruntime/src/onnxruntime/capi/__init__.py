"""The modules in which ONNX Runtime defines its names, since programs import from there too."""

from onnxruntime.capi import onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
