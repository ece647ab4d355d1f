// Package queue is Doorstep's use of asynq: each organisation's queue of tasks, and the due set, which tells
// workers who has work. None of it is the truth: all can be lost, and is rebuilt from Postgres.
package queue

import (
	"fmt"
	"log/slog"

	"doorstep/internal/redisdb"
)

// Redis is the database that holds the queues.
type Redis struct {
	*redisdb.DB
	Log *slog.Logger
}

// AsynqLogger passes asynq's messages on at the debug level. What it reports, Doorstep either handles or reports better.
type AsynqLogger struct{ log *slog.Logger }

// AsynqLogger returns a logger for asynq.
func (r *Redis) AsynqLogger() AsynqLogger { return AsynqLogger{r.Log} }

// Debug implements asynq.Logger.
func (l AsynqLogger) Debug(args ...any) { l.log.Debug("asynq", "message", fmt.Sprint(args...)) }

// Info implements asynq.Logger.
func (l AsynqLogger) Info(args ...any) { l.Debug(args...) }

// Warn implements asynq.Logger.
func (l AsynqLogger) Warn(args ...any) { l.Debug(args...) }

// Error implements asynq.Logger.
func (l AsynqLogger) Error(args ...any) { l.Debug(args...) }

// Fatal implements asynq.Logger.
func (l AsynqLogger) Fatal(args ...any) { l.log.Error("asynq", "message", fmt.Sprint(args...)) }
