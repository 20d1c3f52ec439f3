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
version: 1
