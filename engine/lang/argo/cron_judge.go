package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/engine/condition"
	"github.com/stile-workflows/stile/engine/expression"
	"github.com/stile-workflows/stile/engine/model"
)

// JudgeCron evaluates a CronWorkflow's when and its stopStrategy. A condition that cannot be evaluated does not hold.
func JudgeCron(cron *model.Cron, past model.CronPast, now time.Time) (start, stop bool, err error) {
	variables := cronVariables{
		"name": cron.Name, "namespace": cmp.Or(cron.Namespace, "default"), "labels": cron.Labels, "annotations": cron.Annotations,
		"succeeded": past.Succeeded, "failed": past.Failed, "lastScheduledTime": nil,
	}
	if past.LastScheduled != 0 {
		variables["lastScheduledTime"] = past.LastScheduled.Time()
	}
	env := expression.Env{
		Scope: variables, Now: now, Rand: rand.New(rand.NewPCG(uint64(now.UnixNano()), 0)),
		Extra: map[string]any{"cronworkflow": map[string]any(variables)},
	}
	var cache expression.Cache
	start, _, err = new(condition.Whens).Evaluate(cron.When, &cache, env)
	if cron.StopWhen != "" {
		var fault error
		stop, fault = cache.Holds(cron.StopWhen, env)
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("stopStrategy: %w", fault))
		}
	}
	return start, stop, err
}

// cronVariables are those below cronworkflow. Expressions get them with their types, and plain tags as text.
type cronVariables map[string]any

func (v cronVariables) Names(string) []string { return nil }

func (v cronVariables) Lookup(name string) (string, error) {
	name, ours := strings.CutPrefix(name, "cronworkflow.")
	if !ours {
		return "", expression.ErrForeign
	}
	field, key, _ := strings.Cut(name, ".")
	switch value := v[field].(type) {
	case string:
		return value, nil
	case int:
		return strconv.Itoa(value), nil
	case time.Time:
		return value.Format(time.RFC3339), nil
	case map[string]string:
		if text, ok := value[key]; ok {
			return text, nil
		} else if key == "json" {
			all, err := json.Marshal(value)
			return string(all), err
		}
	case nil:
		if field == "lastScheduledTime" {
			return "", nil
		}
	}
	return "", expression.ErrUndefined
}
