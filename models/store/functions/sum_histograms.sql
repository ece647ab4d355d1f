CREATE OR REPLACE AGGREGATE doorstep.sum_histograms(bigint[]) (SFUNC = doorstep.add_histograms, STYPE = bigint[]);
