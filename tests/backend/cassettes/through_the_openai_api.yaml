interactions:
- request:
    body: null
    headers:
      Content-Type:
      - application/json
    method: GET
    uri: http://127.0.0.1:1/v1/models
  response:
    body:
      string: '{"object": "list", "data": [{"id": "smollm2:1.7b", "object": "model",
        "created": 1798904367, "owned_by": "library"}, {"id": "smollm2:360m", "object":
        "model", "created": 1798904272, "owned_by": "library"}, {"id": "smollm2:135m",
        "object": "model", "created": 1798904260, "owned_by": "library"}]}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2:360m","messages":[{"role":"system","content":"Reply with
      the email address in the text, as JSON."},{"role":"user","content":"Write to
      kim@acme.com for a quote."}],"max_tokens":64,"temperature":0.0,"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":{"type":"object","properties":{"email":{"type":"string"}},"required":["email"],"additionalProperties":false}}}}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:1/v1/chat/completions
  response:
    body:
      string: '{"id": "chatcmpl-492", "object": "chat.completion", "created": 1798904923,
        "model": "smollm2:360m", "system_fingerprint": "fp_ollama", "choices": [{"index":
        0, "message": {"role": "assistant", "content": "{\n  \"email\": \"kim@acme.com\"\n}"},
        "finish_reason": "stop"}], "usage": {"prompt_tokens": 40, "completion_tokens":
        17, "total_tokens": 57}}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Content-Type:
      - application/json
    method: GET
    uri: http://127.0.0.1:1/api/ps
  response:
    body:
      string: '{"models": [{"name": "smollm2:360m", "model": "smollm2:360m", "size":
        891539200, "digest": "6286ff55bec341184558dbe31a0f1399cb281fb3f30098dd61b35b3daf4c141e",
        "details": {"parent_model": "", "format": "gguf", "family": "llama", "families":
        ["llama"], "parameter_size": "361.82M", "quantization_level": "F16"}, "expires_at":
        "2027-01-02T15:53:43.150917085Z", "size_vram": 0, "context_length": 4096},
        {"name": "smollm2:135m", "model": "smollm2:135m", "size": 280896768, "digest":
        "5c8ab58186ff9ddf1bbc9996b05ca69158d61b1cd369442f889e10c0032d018b", "details":
        {"parent_model": "", "format": "gguf", "family": "llama", "families": ["llama"],
        "parameter_size": "134.52M", "quantization_level": "F16"}, "expires_at": "2027-01-02T15:53:42.627783143Z",
        "size_vram": 0, "context_length": 512}]}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Content-Type:
      - application/json
    method: GET
    uri: http://127.0.0.1:1/v1/models
  response:
    body:
      string: '{"object": "list", "data": [{"id": "smollm2:1.7b", "object": "model",
        "created": 1798904367, "owned_by": "library"}, {"id": "smollm2:360m", "object":
        "model", "created": 1798904272, "owned_by": "library"}, {"id": "smollm2:135m",
        "object": "model", "created": 1798904260, "owned_by": "library"}]}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"absent","messages":[{"role":"system","content":"Reply with the
      email address in the text, as JSON."},{"role":"user","content":"Write to kim@acme.com
      for a quote."}],"max_tokens":64,"temperature":0.0}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:1/v1/chat/completions
  response:
    body:
      string: '{"error": {"message": "model ''absent'' not found", "type": "not_found_error",
        "param": null, "code": null}}'
    headers: {}
    status:
      code: 404
      message: Not Found
version: 1
