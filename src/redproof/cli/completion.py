"""Our own completion script for zsh. typer's does nothing at the first Tab of each shell."""

import contextlib

# zsh loads this file as the body of `_redproof`, which must then complete as well as define.
# It asks in fish's format, a word and its help a line, which needs no `eval`.
_ZSH = r"""
#compdef %(prog_name)s

%(complete_func)s() {
  local -a offers
  offers=(${(f)"$(env _TYPER_COMPLETE_ARGS="${words[1,CURRENT]}" \
    _TYPER_COMPLETE_FISH_ACTION=get-args %(autocomplete_var)s=complete_fish %(prog_name)s)"})
  offers=(${${offers//:/\\:}/$'\t'/:})
  compset -P 1 '--*='
  if (( $#offers )); then _describe %(prog_name)s offers; else _files; fi
}

compdef %(complete_func)s %(prog_name)s
if [[ $funcstack[1] == _%(prog_name)s ]]; then %(complete_func)s "$@"; fi
"""


def use_our_zsh_script() -> None:
    with contextlib.suppress(ImportError):  # the table is private; without it, typer's will do
        from typer._completion_shared import _completion_scripts

        _completion_scripts["zsh"] = _ZSH
