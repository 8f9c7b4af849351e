package notebook

// The error codes that clients see. Those down to CodeSelfReference are the original's.
const (
	CodeUnknownTool     = "unknown_tool"
	CodeForbidden       = "forbidden"
	CodeToolError       = "tool_error"
	CodeNotInitialized  = "ebony_not_initialized"
	CodeMissingArgument = "missing_argument"
	CodeValidation      = "validation_error"
	CodeInvalidValue    = "invalid_value"
	CodeNotFound        = "not_found"
	CodeAlreadyExists   = "already_exists"
	CodeIDConflict      = "id_conflict"
	CodeAmbiguousID     = "ambiguous_id"
	CodeParseError      = "parse_error"
	CodeSelfReference   = "self_reference"

	CodeRevisionConflict = "revision_conflict"
	CodeCycle            = "supersession_cycle"
	CodeUnsafePath       = "unsafe_path"
	CodeUnknownArgument  = "unknown_argument"
	CodeTooLarge         = "too_large"
	CodeBusy             = "busy"
	CodeClaimed          = "already_claimed"
	CodeNotClaimed       = "not_claimed"
)
