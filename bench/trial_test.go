package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPercentileCountsWhatNeverArrived(t *testing.T) {
	t.Parallel()
	arrived := []time.Duration{time.Millisecond, 2 * time.Millisecond, 3 * time.Millisecond}
	assert.Equal(t, new(2.0), percentile(arrived, 4, 0.5))
	assert.Equal(t, new(3.0), percentile(arrived, 3, 0.99))
	assert.Nil(t, percentile(arrived, 4, 0.99))
}

func TestFlagsOverrideOnlyWhatTheyName(t *testing.T) {
	t.Parallel()
	s, err := chooseScenario("fanout", []string{"fanout", "-size", "7", "latency", "-env", "A=b"})
	require.NoError(t, err)
	assert.Equal(t, []int{7, 10, 10}, []int{s.size, s.orgs, s.endpoints})
	assert.Equal(t, []string{"A=b"}, s.environment)

	_, err = chooseScenario("fanout", []string{"-orgs", "0"})
	require.ErrorContains(t, err, "-orgs")
}

func TestTheReceiverTellsDuplicatesFromDeliveries(t *testing.T) {
	t.Parallel()
	r, err := startReceiver(t.Context(), workload{hosts: 1})
	require.NoError(t, err)
	defer r.close()
	for _, path := range []string{"/0", "/1", "/0"} {
		require.True(t, r.record(payloads{randomBytes: 1024}.wrap("", 7, ""), path, time.Now()))
	}
	assert.Len(t, r.latencies([]int{7, 8}), 2)
	assert.Equal(t, 1, r.tally().duplicates)
}

func TestTheLedgerKeepsOnlyWhatIsOwed(t *testing.T) {
	t.Parallel()
	l := newLedger(2)
	l.expect([]int{1, 2, 3})
	for _, path := range []string{"/0", "/0", "/1", "/1"} {
		l.arrive(1, path)
	}
	l.arrive(2, "/0")
	l.answered([]int{1, 2}, true)
	l.answered([]int{3}, false)
	got, duplicates := l.read()
	assert.Equal(t, counts{Accepted: 2, Rejected: 1, Delivered: 3, Lost: 1}, got)
	assert.Equal(t, 2, duplicates)
	assert.Equal(t, map[int][]string{2: {"/0"}}, l.owed)
}

func TestOutpostRunsTheSameWorkloadOnce(t *testing.T) {
	t.Parallel()
	forOutpost := func(name string, args ...string) workload {
		s, err := chooseScenario(name, args)
		require.NoError(t, err)
		return s.forOutpost()
	}
	stock := forOutpost("throughput")
	assert.Equal(t, stock, forOutpost("queued"))
	assert.Equal(t, stock, forOutpost("batch"))
	assert.Equal(t, stock, forOutpost("sustained", "-size", "20000"))
	assert.NotEqual(t, stock, forOutpost("sustained"))
}
