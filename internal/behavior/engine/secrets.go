package engine

import (
	"maps"
	"os"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// secrets are what an execution must hide.
type secrets struct {
	*redact.Set      // nil if there is nothing
	used        bool // the load gave a secret, or the tree or a trigger reads one
}

// readSecrets reads the secrets of the load and of the settings from the environment. An unset variable is an error,
// except for a secret from the settings that neither the tree nor a trigger reads.
func readSecrets(load Load, s setup) (found secrets, err error) {
	variables := secretVariables(s.settings, load.Secrets)
	var list []redact.Secret
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		_, used := load.Secrets[key]
		used = used || s.program.Reads(key) || slices.ContainsFunc(s.triggers, func(t *behavior.Trigger) bool { return t.Reads(key) })
		found.used = found.used || used
		switch value := os.Getenv(variables[key]); {
		case value != "":
			list = append(list, redact.Secret{Name: key, Value: value})
		case used: // the error omits the variable's name, which may be the secret itself, given by mistake
			return found, fault.New(behavior.CodeValidation, "the environment variable for the secret %q is not set", key).
				WithRemedy("Give a variable's name and not the value, as in --secret password=SITE_PASSWORD, and set it where ethogram starts.")
		}
	}
	if len(list) == 0 {
		return found, nil
	}
	if found.Set, err = redact.New(list...); err != nil {
		return found, fault.New(behavior.CodeValidation, "%w", err).
			WithRemedy("Correct the variable, or give the value as an ordinary parameter.")
	}
	if found.used && load.Screenshot {
		return found, pool.ErrNoPictures
	}
	return found, nil
}

func secretVariables(settings *config.Settings, given map[string]string) map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, settings.Secrets)
	maps.Copy(variables, given)
	return variables
}

// blackboard returns the first blackboard: the parameters, plus each secret's key. A secret's key holds a
// [redact.Mark] in place of the value.
func (s secrets) blackboard(parameters []behavior.Change) []behavior.Change {
	parameters = slices.Clip(redact.In(s.Set, parameters))
	for _, secret := range s.Secrets() {
		parameters = append(parameters, behavior.Change{Key: secret.Name, Value: redact.Mark(secret.Name)})
	}
	return parameters
}

// WithSecretMarks returns the first blackboard of a simulation: the parameters, plus a [redact.Mark] for each secret.
// It reads no secret's value.
func WithSecretMarks(parameters []behavior.Change, settings *config.Settings, given map[string]string) []behavior.Change {
	parameters = slices.Clip(parameters)
	for _, key := range slices.Sorted(maps.Keys(secretVariables(settings, given))) {
		parameters = append(parameters, behavior.Change{Key: key, Value: redact.Mark(key)})
	}
	return parameters
}
