package redact

import (
	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

func gitleaksConfig(text []byte) (config.Config, error) {
	var parsed config.ViperConfig
	if err := toml.Unmarshal(text, &parsed); err != nil {
		return config.Config{}, err
	}
	parsed.Extend = config.Extend{}
	return parsed.Translate()
}
