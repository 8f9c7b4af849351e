package story

// The error codes of the story family. Hosts and scripts match on them.
const (
	// Loading a project.
	CodeInvalidProjectRoot            = "INVALID_PROJECT_ROOT"
	CodeMissingProjectPackage         = "MISSING_PROJECT_PACKAGE"
	CodeMissingEthogramConfig         = "MISSING_ETHOGRAM_CONFIG"
	CodeInvalidEthogramConfig         = "INVALID_ETHOGRAM_CONFIG"
	CodeProjectPathEscape             = "PROJECT_PATH_ESCAPE"
	CodeNoStories                     = "NO_STORIES"
	CodeInvalidAgentExport            = "INVALID_AGENT_EXPORT"
	CodeInvalidStoryExport            = "INVALID_STORY_EXPORT"
	CodeInvalidExecutionProfileExport = "INVALID_EXECUTION_PROFILE_EXPORT"
	CodeDuplicateAgentID              = "DUPLICATE_AGENT_ID"
	CodeDuplicateStoryID              = "DUPLICATE_STORY_ID"
	CodeDuplicateExecutionProfileID   = "DUPLICATE_EXECUTION_PROFILE_ID"
	CodeUnknownStoryAgent             = "UNKNOWN_STORY_AGENT"
	CodeUnknownExecutionProfile       = "UNKNOWN_EXECUTION_PROFILE"

	// Asking for a Story or a run.
	CodeStoryNotFound                    = "STORY_NOT_FOUND"
	CodeStoryNotExecutable               = "STORY_NOT_EXECUTABLE"
	CodeStoryContextTruncated            = "STORY_CONTEXT_TRUNCATED"
	CodeInvalidCursor                    = "INVALID_CURSOR"
	CodeStaleProject                     = "STALE_PROJECT"
	CodeExecutionAcknowledgementRequired = "EXECUTION_ACKNOWLEDGEMENT_REQUIRED"
	CodeRunInProgress                    = "RUN_IN_PROGRESS"

	// Running.
	CodeProfileExecutionFailed = "PROFILE_EXECUTION_FAILED"
	CodeAgentFailed            = "AGENT_COMMAND_FAILED"
	CodeStandInFailed          = "STAND_IN_FAILED"
	CodeUserFailed             = "SIMULATED_USER_FAILED"
	CodeStaleExecution         = "STALE_EXECUTION"
	CodeProjectWorkerTimeout   = "PROJECT_WORKER_TIMEOUT"
	CodeProjectWorkerExited    = "PROJECT_WORKER_EXITED"
	CodeProjectPayloadTooLarge = "PROJECT_PAYLOAD_TOO_LARGE"
	CodeOperationCancelled     = "OPERATION_CANCELLED"
	CodeEthogramRuntimeError   = "ETHOGRAM_RUNTIME_ERROR"

	// Judging the evidence.
	CodeConflictingObservationSources    = "CONFLICTING_OBSERVATION_SOURCES"
	CodeInvalidExternalExecutionEvidence = "INVALID_EXTERNAL_EXECUTION_EVIDENCE"
	CodeInvalidTrace                     = "INVALID_TRACE"
	CodeEvidenceIncomplete               = "EVIDENCE_INCOMPLETE"

	// CodeEmptyPass is the prefix of a warning, and not an error code.
	CodeEmptyPass = "EMPTY_PASS"
)
