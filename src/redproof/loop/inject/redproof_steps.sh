# For a replayed job of Actions: the files by which one step speaks to those after it.
export GITHUB_ENV="$REDPROOF_RUN/step-env" GITHUB_PATH="$REDPROOF_RUN/step-path"
export RUNNER_TEMP="$REDPROOF_RUN/temp"
mkdir -p "$RUNNER_TEMP"
: >"$GITHUB_ENV"
: >"$GITHUB_PATH"

# Runs its arguments, and takes over the variables and the folders of programs that they wrote.
step() {
  "$@" || return
  local _line _name _value _end
  while IFS= read -r _line || [ -n "$_line" ]; do
    _name=${_line%%[=<]*}
    case $_line in
    "$_name="*) _value=${_line#*=} ;;
    "$_name<<"*)
      _end=${_line#*<<} _value=
      while IFS= read -r _line && [ "$_line" != "$_end" ]; do _value=$_value$_line$'\n'; done
      _value=${_value%$'\n'}
      ;;
    *) continue ;;
    esac
    [ "$_name" != PYTHONPATH ] || _value=$REDPROOF_STARTUP:$_value
    export "$_name=$_value" 2>/dev/null || true
  done <"$GITHUB_ENV"
  while IFS= read -r _line || [ -n "$_line" ]; do
    [ -z "$_line" ] || PATH=$_line:$PATH
  done <"$GITHUB_PATH"
  : >"$GITHUB_ENV"
  : >"$GITHUB_PATH"
}
