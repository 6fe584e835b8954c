package config

import (
	"time"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// Objective is the latency that some models should keep. A threshold that is 0 is not given.
type Objective struct {
	// Model is a pattern for model_name, in which * is any text.
	Model             string        `yaml:"model"`
	TimeToFirstToken  time.Duration `yaml:"time_to_first_token"`
	InterTokenLatency time.Duration `yaml:"inter_token_latency"`
}

func checkObjectives(items []yamlfile.Node, objectives []Objective) error {
	for i, item := range items {
		objective := objectives[i]
		firstToken, betweenTokens := item.Key("time_to_first_token"), item.Key("inter_token_latency")
		switch {
		case objective.Model == "":
			return item.Errorf(`model is missing; "*" matches every model`)
		case firstToken.IsEmpty() && betweenTokens.IsEmpty():
			return item.Errorf("give time_to_first_token, inter_token_latency or both")
		}
		if err := positiveIfGiven(firstToken, objective.TimeToFirstToken); err != nil {
			return err
		}
		if err := positiveIfGiven(betweenTokens, objective.InterTokenLatency); err != nil {
			return err
		}
	}
	return nil
}
