package cluster

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	// A loaded machine must not pass for a deadlock.
	return env.SetTestTimeout(5 * time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: 5 * time.Minute})
}

// A script stands in for the activities. Shard i needs costs[i] in all.
type script struct {
	costs, spent []float64
	fail         func(shard, attempt int) error

	mostAtOnce int
	tasks      []shardTask
	merged     bool
}

func (s *script) run(t *testing.T, name string, job Job) Status {
	t.Helper()
	env, running := newEnvironment(), 0
	if s.spent == nil {
		s.spent = make([]float64, len(s.costs))
	}
	env.RegisterWorkflowWithOptions(label, workflow.RegisterOptions{Name: labelWorkflow})
	env.RegisterWorkflowWithOptions(scheduledLabel, workflow.RegisterOptions{Name: scheduledWorkflow})
	env.RegisterActivityWithOptions(func(context.Context, Job) (plan, error) {
		return plan{Rows: len(s.costs), Spent: s.spent, Texts: Texts{Guide: "frozen.md"}}, nil
	}, activity.RegisterOptions{Name: planActivity})
	env.RegisterActivityWithOptions(func(context.Context, Job, int) error {
		s.merged = true
		return nil
	}, activity.RegisterOptions{Name: mergeActivity})

	var mu sync.Mutex
	locked := func(do func()) {
		mu.Lock()
		defer mu.Unlock()
		do()
	}
	env.RegisterActivityWithOptions(func(ctx context.Context, task shardTask) (shardResult, error) {
		locked(func() { running++; s.mostAtOnce, s.tasks = max(s.mostAtOnce, running), append(s.tasks, task) })
		defer locked(func() { running-- })
		time.Sleep(5 * time.Millisecond)
		if s.fail != nil {
			if err := s.fail(task.Index, int(activity.GetInfo(ctx).Attempt)); err != nil {
				return shardResult{}, err
			}
		}
		if cost := s.costs[task.Index]; job.MaxCost == 0 || cost <= task.Allowance {
			return shardResult{Finished: true, Labelled: 1, Spent: cost}, nil
		}
		return shardResult{OverBudget: true, Unlabelled: 1, Spent: task.Allowance}, nil
	}, activity.RegisterOptions{Name: shardActivity})

	env.ExecuteWorkflow(name, job)
	var status Status
	status.end(env.GetWorkflowResult(&status.Progress))
	return status
}

func TestShardsShareTheLimitsByLanes(t *testing.T) {
	for _, test := range []struct {
		workflow string
		job      Job
		lanes    int
	}{
		{labelWorkflow, Job{Parallel: 3}, 3},
		{labelWorkflow, Job{Parallel: 20}, 7},
		{scheduledWorkflow, Job{Parallel: 3, Concurrency: 2}, 2},
	} {
		s := script{costs: slices.Repeat([]float64{1}, 7)}
		status := s.run(t, test.workflow, test.job)
		if want := (Progress{Phase: "done", Rows: 7, Shards: 7, ShardsDone: 7, Labelled: 7, SpentUSD: 7}); status.Progress != want || !s.merged {
			t.Errorf("%+v, merged %v", status, s.merged)
		}
		if len(s.tasks) != 7 || s.mostAtOnce > test.lanes || s.tasks[6].Lanes != test.lanes || s.tasks[6].Job.Guide != "frozen.md" {
			t.Errorf("%d tasks, %d at once, the last %+v; want 7 in %d lanes", len(s.tasks), s.mostAtOnce, s.tasks[6], test.lanes)
		}
	}
}

func TestTheBudgetHoldsForTheWholeJob(t *testing.T) {
	for name, test := range map[string]struct {
		script script
		job    Job
		state  State
		spent  float64
		merged bool
	}{
		"cheap shards leave money to dear ones": {script{costs: []float64{1, 1, 3, 5}}, Job{MaxCost: 10}, Done, 10, true},
		"too little":                            {script{costs: []float64{1, 4, 4, 4}}, Job{MaxCost: 10}, Stopped, 10, false},
		"too little, written anyway":            {script{costs: []float64{4, 4}}, Job{MaxCost: 5, Partial: true}, Stopped, 5, true},
		"earlier runs count":                    {script{costs: []float64{9, 9}, spent: []float64{6, 2}}, Job{MaxCost: 10}, Stopped, 10, false},
		"a lowered ceiling allows no more":      {script{costs: []float64{9, 9}, spent: []float64{6, 2}}, Job{MaxCost: 1}, Stopped, 8, false},
	} {
		test.job.Parallel = 2
		status := test.script.run(t, labelWorkflow, test.job)
		if status.State != test.state || math.Abs(status.SpentUSD-test.spent) > 1e-9 || test.script.merged != test.merged {
			t.Errorf("%s: %+v, merged %v", name, status, test.script.merged)
		}
	}
}

func TestFailuresOfAShard(t *testing.T) {
	for name, test := range map[string]struct {
		err             error
		attempts, tasks int
		state           State
	}{
		"a passing one":   {errors.New("reset"), 2, 5, Done},
		"a long outage":   {temporal.NewApplicationError("down", stoppedError), 99, 11, Stopped},
		"a rejected key":  {final(t.Context(), errors.New("bad key")), 99, 2, Failed},
		"an endless loop": {errors.New("disk full"), 99, 11, Failed},
	} {
		s := script{costs: []float64{1, 1, 1}, fail: func(shard, attempt int) error {
			if shard == 1 && attempt <= test.attempts {
				return test.err
			}
			return nil
		}}
		status := s.run(t, labelWorkflow, Job{Parallel: 1})
		if status.State != test.state || len(s.tasks) != test.tasks || s.merged != (test.state == Done) || (status.Error == "") != s.merged {
			t.Errorf("%s: %+v after %d tasks, merged %v", name, status, len(s.tasks), s.merged)
		}
	}
}
