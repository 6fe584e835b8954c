package config

import (
	"cmp"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func checkObjectives(items []yamlfile.Node, objectives []mapping.Objective) error {
	for i, item := range items {
		objective := objectives[i]
		firstToken, betweenTokens := item.Key("time_to_first_token"), item.Key("inter_token_latency")
		switch {
		case objective.Model == "":
			return item.Errorf(`model is missing; "*" matches every model`)
		case firstToken.IsEmpty() && betweenTokens.IsEmpty():
			return item.Errorf("give time_to_first_token, inter_token_latency or both")
		}
		if err := cmp.Or(positiveIfGiven(firstToken, objective.TimeToFirstToken), positiveIfGiven(betweenTokens, objective.InterTokenLatency)); err != nil {
			return err
		}
	}
	return nil
}
