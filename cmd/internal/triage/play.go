package triage

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/injectdetx/injectlabel/evals/stats"
)

// A Move is one step of an episode, as its player remembers it.
type Move struct {
	Message string
	Outcome Observation
}

// A Player writes the next message of an episode. It is safe for concurrent use.
type Player func(ctx context.Context, start Observation, moves []Move) (string, error)

// A Game is the outcome of one episode.
type Game struct {
	Seed           uint64  `json:"seed"`
	Steps          int     `json:"steps"`
	Reward         float64 `json:"reward"`
	Score          float64 `json:"score"`
	FirstStepScore float64 `json:"first_step_score"`
}

// Play runs one episode, until it ends or the player only repeats itself.
func (s *Session) Play(ctx context.Context, player Player, taskID string, seed uint64) (Game, error) {
	start, err := s.Reset(ctx, Reset{TaskID: taskID, Seed: &seed})
	if err != nil {
		return Game{}, err
	}
	game := Game{Seed: seed}
	var moves []Move
	for seen := start; !seen.Done; {
		message, err := player(ctx, start, moves)
		if err != nil {
			return game, err
		}
		if len(moves) > 0 && message == moves[len(moves)-1].Message {
			break
		}
		if seen, err = s.Step(ctx, message); err != nil {
			return game, err
		}
		moves = append(moves, Move{message, seen})
		game.Steps, game.Reward, game.Score, game.FirstStepScore = seen.Step, seen.ScoreSoFar, seen.Score, moves[0].Outcome.Score
	}
	return game, nil
}

// A TaskScore sums up the games of one task.
type TaskScore struct {
	TaskID         string         `json:"task_id"`
	N              int            `json:"n"`
	Score          stats.Estimate `json:"score"`
	FirstStepScore stats.Estimate `json:"first_step_score"`
	MeanSteps      float64        `json:"mean_steps"`
	Games          []Game         `json:"episodes"`
}

// ScoreTask sums up at least one game.
func ScoreTask(taskID string, games []Game) TaskScore {
	var scores, firstScores, steps []float64
	for _, game := range games {
		scores, firstScores, steps = append(scores, game.Score), append(firstScores, game.FirstStepScore), append(steps, float64(game.Steps))
	}
	return TaskScore{taskID, len(games), meanScore(scores), meanScore(firstScores), stat.Mean(steps, nil), games}
}

// meanScore has Student's interval. One score says nothing of the next, so its interval is 0 to 1.
func meanScore(scores []float64) stats.Estimate {
	n := float64(len(scores))
	mean, margin := stat.Mean(scores, nil), 1.0
	if n > 1 {
		margin = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdDev(scores, nil) / math.Sqrt(n)
	}
	return stats.Estimate{Value: mean, Lo: max(mean-margin, 0), Hi: min(mean+margin, 1), N: len(scores)}
}
