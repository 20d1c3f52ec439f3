#!/bin/sh
# Install the pinned vendor CLIs that the live tests drive, and print the folder that holds them.
# The folder is never put on PATH: tests name each executable, so they cannot reach a copy that is logged in.
set -eu

packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 @xai-official/grok@1.0.41"
folder="${REINS_TOOLS:-$HOME/.cache/reins-tools}/clis"

if [ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ]; then
    mkdir -p "$folder/bin"
    cd "$folder"
    # Install scripts stay off, because grok's writes to the home folder. The two steps that matter follow.
    # shellcheck disable=SC2086
    npm install --prefix . --ignore-scripts --no-package-lock --no-audit --no-fund --save-exact $packages >&2
    node node_modules/@anthropic-ai/claude-code/install.cjs >&2
    node -e 'process.stdout.write(zlib.brotliDecompressSync(fs.readFileSync(0)))' \
        <"$(echo node_modules/@xai-official/grok-*/bin/grok.br)" >bin/grok
    chmod +x bin/grok
    for name in claude codex gemini; do
        ln -sf "../node_modules/.bin/$name" "bin/$name"
    done
    echo "$packages" >installed
fi
echo "$folder/bin"
