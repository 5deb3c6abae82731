"""Node.js."""

import re
from datetime import date

from redproof.ecosystems.node.packages.ranges import satisfies
from redproof.ecosystems.tools import NUMBERS, Cadence, Sign, Tool, Version, spelt

_PIN = rf"^v?({NUMBERS})"


def allows(wanted: str, version: Version) -> bool:
    is_range = re.fullmatch(r"[\dxv*.<>=^~| -]+", wanted)
    return not is_range or satisfies(spelt((*version, 0, 0)[:3]), wanted)


TOOL = Tool(
    name="node",
    title="Node",
    aliases=("nodejs",),
    cadence=Cadence((10,), date(2018, 4, 1), 182.62),
    install="nvm install {series}",
    programs=("node", "npm", "npx"),
    answer=rf"v({NUMBERS})\s*",
    homes=(
        ("NVM_DIR", "~/.nvm", "versions/node/*/bin"),
        ("FNM_DIR", "~/.local/share/fnm", "node-versions/*/installation/bin"),
        ("VOLTA_HOME", "~/.volta", "tools/image/node/*/bin"),
        ("NODENV_ROOT", "~/.nodenv", "versions/*/bin"),
    ),
    pins={
        ".nvmrc": _PIN,
        ".node-version": _PIN,
        "package.json": rf'"volta"\s*:\s*\{{[^}}]*?"node"\s*:\s*"({NUMBERS})',
    },
    ranges={"package.json": r'"engines"\s*:\s*\{[^}]*?"node"\s*:\s*"([^"]+)'},
    allows=allows,
    action=r"setup-node\b",
    input="node-version",
    logged=(
        rf"\bnode: v({NUMBERS})",
        rf"toolcache/node/({NUMBERS})",
        rf"Now using node v({NUMBERS})",
    ),
    signs=(
        Sign(r"digital envelope routines::\w+|ERR_OSSL_EVP_UNSUPPORTED", until=(16,)),
        Sign(r"create(?:Dec|C)ipher is not a function|Unexpected identifier 'assert'", until=(20,)),
        Sign(r"\butil\.(?:is[A-Z]\w+|log) is not a function", until=(22,)),
        Sign(r"\b(?:fetch|structuredClone) is not defined", since=(18,)),
        Sign(r"\.to(?:Sorted|Reversed|Spliced) is not a function", since=(20,)),
        Sign(r"\b(?:groupBy|withResolvers|fromAsync|globSync) is not a function", since=(22,)),
        Sign(r'engine "node" is incompatible|node: bad option|No such built-in module'),
    ),
)
