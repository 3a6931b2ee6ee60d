"""Converts a tiny random model of each family with onnxruntime-genai's builder.

Usage: genai_export.py FOLDER NAME... Makes NAME and NAME-fp32 in the folder. The first has the
builder's 4-bit weights. All have a tokenizer with one token for each byte.
"""

import sys
import tempfile
from pathlib import Path

import onnxruntime_genai
import safetensors.torch
import tokenizers
import torch
import transformers

# The builder imports its own modules as a script would.
sys.path.insert(0, str(Path(onnxruntime_genai.__file__).with_name("models")))
import builder

END = 256
TOKENS = {"vocab_size": 288, "bos_token_id": END, "eos_token_id": END, "pad_token_id": END}
DECODER = TOKENS | {
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
WINDOWED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
QWEN3_5 = DECODER | {
    "head_dim": 64,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 10000.0,
        "partial_rotary_factor": 0.25,
        "mrope_section": [3, 3, 2],
        "mrope_interleaved": True,
    },
}
VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
WHISPER = TOKENS | {
    "d_model": 128,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 192,
    "decoder_ffn_dim": 192,
    "decoder_start_token_id": END,
    "begin_suppress_tokens": None,
}
# The name of each family's class in transformers, and its configuration.
FAMILIES: dict[str, tuple[str, dict[str, object]]] = {
    "llama": ("LlamaForCausalLM", DECODER),
    "qwen3": ("Qwen3ForCausalLM", DECODER | {"head_dim": 32}),
    "qwen3.5": (
        "Qwen3_5ForConditionalGeneration",
        {"text_config": QWEN3_5, "vision_config": VISION},
    ),
    "phi3": ("Phi3ForCausalLM", DECODER | {"original_max_position_embeddings": 512}),
    "gemma3": ("Gemma3ForCausalLM", DECODER | WINDOWED | {"head_dim": 32}),
    "gpt-oss": (
        "GptOssForCausalLM",
        DECODER | WINDOWED | {"head_dim": 32, "num_local_experts": 8, "num_experts_per_tok": 2},
    ),
    "lfm2": ("Lfm2ForCausalLM", DECODER | {"layer_types": ["conv", "full_attention"]}),
    "whisper": ("WhisperForConditionalGeneration", WHISPER),
}


def byte_tokenizer() -> transformers.PreTrainedTokenizerFast:
    symbols = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {symbol: index for index, symbol in enumerate(symbols)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|end|>")


def save_random_model(name: str, folder: str) -> None:
    class_name, settings = FAMILIES[name]
    model_class = getattr(transformers, class_name)
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**settings))
    # As they start, biases are 0, norms are 1, and the layers add little to the embedding.
    for weight in model.parameters():
        weight.data += 0.06 * torch.randn_like(weight)
    model.save_pretrained(folder)
    byte_tokenizer().save_pretrained(folder)
    if name == "gpt-oss":
        add_mxfp4_experts(f"{folder}/model.safetensors")


def add_mxfp4_experts(path: str) -> None:
    """The builder quantizes gpt-oss's experts from the 4-bit floats of the published checkpoint."""
    tensors = safetensors.torch.load_file(path)
    for name in [name for name in tensors if name.endswith("_proj")]:
        experts, depth, columns = tensors[name].shape
        blocks = (experts, columns, depth // 32)
        tensors[f"{name}_blocks"] = torch.randint(256, (*blocks, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.randint(120, 123, blocks, dtype=torch.uint8)
    safetensors.torch.save_file(tensors, path, {"format": "pt"})


def flatten_rotary_settings(config: transformers.PreTrainedConfig) -> None:
    """The builder reads Gemma 3's settings where transformers 4 had them."""
    config.rope_local_base_freq = config.rope_parameters["sliding_attention"]["rope_theta"]
    config.rope_parameters = config.rope_parameters["full_attention"]


def convert(name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as source:
        save_random_model(name, source)
        for precision, target in {"int4": name, "fp32": f"{name}-fp32"}.items():
            arguments = (None, source, str(folder / target), precision, "cpu", f"{source}/cache")
            options = ["hf_token=false"]
            if name == "qwen3.5":
                options += ["exclude_embeds=false", "exclude_mtp=true"]
            parsed = builder.parse_extra_options(*arguments, options)
            if name == "gemma3":
                flatten_rotary_settings(parsed["hf_details"]["hf_config"])
            builder.create_model(*arguments, **parsed)


if __name__ == "__main__":
    for family in sys.argv[2:]:
        convert(family, Path(sys.argv[1]))
