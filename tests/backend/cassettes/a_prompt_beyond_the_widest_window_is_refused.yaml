interactions:
- request:
    body: null
    headers:
      Content-Type:
      - application/json
    method: GET
    uri: http://127.0.0.1:1/api/tags
  response:
    body:
      string: '{"models": [{"name": "smollm2:1.7b", "model": "smollm2:1.7b", "modified_at":
        "2027-01-02T15:39:27.811850188Z", "size": 1055806494, "digest": "061789a98b14aa9f4de8eb204df834d63068dc021f5c4e5358d83a308e26a456",
        "details": {"parent_model": "", "format": "gguf", "family": "llama", "families":
        ["llama"], "parameter_size": "1.7B", "quantization_level": "Q4_K_M"}}, {"name":
        "smollm2:360m", "model": "smollm2:360m", "modified_at": "2027-01-02T15:37:52.822519286Z",
        "size": 725750718, "digest": "6286ff55bec341184558dbe31a0f1399cb281fb3f30098dd61b35b3daf4c141e",
        "details": {"parent_model": "", "format": "gguf", "family": "llama", "families":
        ["llama"], "parameter_size": "361.82M", "quantization_level": "F16"}}, {"name":
        "smollm2:135m", "model": "smollm2:135m", "modified_at": "2027-01-02T15:37:40.308206836Z",
        "size": 271082910, "digest": "5c8ab58186ff9ddf1bbc9996b05ca69158d61b1cd369442f889e10c0032d018b",
        "details": {"parent_model": "", "format": "gguf", "family": "llama", "families":
        ["llama"], "parameter_size": "134.52M", "quantization_level": "F16"}}]}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2:135m"}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:1/api/show
  response:
    body:
      string: '{"parameters": "stop                           \"<|im_start|>\"\nstop                           \"<|im_end|>\"",
        "template": "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{
        end }}<|im_start|>assistant\n", "details": {"parent_model": "", "format":
        "gguf", "family": "llama", "families": ["llama"], "parameter_size": "134.52M",
        "quantization_level": "F16"}, "model_info": {"general.architecture": "llama",
        "general.file_type": 1, "general.parameter_count": 134515008, "general.quantization_version":
        2, "llama.attention.head_count": 9, "llama.attention.head_count_kv": 3, "llama.attention.layer_norm_rms_epsilon":
        1e-05, "llama.block_count": 30, "llama.context_length": 8192, "llama.embedding_length":
        576, "llama.feed_forward_length": 1536, "llama.rope.dimension_count": 64,
        "llama.rope.freq_base": 100000, "llama.vocab_size": 49152, "tokenizer.ggml.add_bos_token":
        false, "tokenizer.ggml.add_eos_token": false, "tokenizer.ggml.add_padding_token":
        false, "tokenizer.ggml.add_unknown_token": false, "tokenizer.ggml.bos_token_id":
        1, "tokenizer.ggml.eos_token_id": 2, "tokenizer.ggml.merges": null, "tokenizer.ggml.model":
        "gpt2", "tokenizer.ggml.padding_token_id": 2, "tokenizer.ggml.pre": "default",
        "tokenizer.ggml.scores": null, "tokenizer.ggml.token_type": null, "tokenizer.ggml.tokens":
        null, "tokenizer.ggml.unknown_token_id": 0}, "capabilities": ["completion"],
        "modified_at": "2027-01-02T15:37:40.308206836Z"}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: '{"model": "smollm2:135m", "messages": [{"role": "system", "content": "Reply
      with the email address in the text, as JSON.", "images": []}, {"role": "user",
      "content": "Write to kim@acme.com. 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7
      3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 7 3 ",
      "images": []}], "options": {"temperature": 0.0, "num_predict": 8, "num_ctx":
      512}, "stream": false, "truncate": false, "shift": false}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:1/api/chat
  response:
    body:
      string: '{"error": "the input length exceeds the context length"}'
    headers: {}
    status:
      code: 400
      message: Bad Request
version: 1
