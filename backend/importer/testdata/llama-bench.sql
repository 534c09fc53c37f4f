CREATE TABLE IF NOT EXISTS llama_bench (
  build_commit TEXT,
  avg_ts REAL
);

INSERT INTO llama_bench (build_commit, cpu_info, model_filename, n_prompt, n_gen, avg_ts, stddev_ts) VALUES ('1a2b3c4', 'BLAS, Example CPU', 'm.gguf', '0', '128', '50.125000', '0.250000');
