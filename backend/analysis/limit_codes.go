package analysis

// LimitGroups lists every limit's code, by what carries it. The manual's list is written from it.
var LimitGroups = []LimitGroup{
	{"Of a run", runLimitSpecs},
	{"Of a comparison, beside those of both sides", comparisonLimitSpecs},
	{"Of a fidelity figure", fidelityLimitSpecs},
	{"Of a tuning, beside those of its confirmation", tuningLimitSpecs},
}

// LimitGroup holds the limits of one kind of result.
type LimitGroup struct {
	Title  string
	Limits []LimitSpec
}

// LimitSpec says, in Markdown, when the limit with a code applies.
type LimitSpec struct{ Code, When string }

var runLimitSpecs = []LimitSpec{
	{LimitWorkload, "Always. It names the suite, lengths, sampling, load, model file and device of the number."},
	{limitDecodeOnly, "Always. A decode rate is not end-to-end throughput."},
	{limitPrefillApproximate, "There is a prefill rate. TTFT also includes queueing and the first token."},
	{LimitSingleLaunch, "There is one launch. The spread over prompts is not a confidence interval."},
	{LimitUnmeasured, "A value is `null`, and no other limit says why."},

	{limitCached, "The engine reused prompt tokens."},
	{limitCacheUnknown, "The engine does not say whether it reused prompt tokens."},
	{limitWarmed, "This engine process had already seen the prompt."},
	{limitShortOutput, "An answer ended before token 100."},
	{LimitOverlap, "Half of an output lies in 20-byte phrases of its input, which flatters speculation."},
	{LimitUncheckedOutput, "No canary ran, or the recipe waives a check."},
	{limitSynthetic, "The prompts were filler, or the length was forced."},
	{limitFixedLengths, "In the depth lane: the text is real, and each prompt and answer has its test's length."},
	{limitProfiler, "A profiler or debug setting was on."},

	{LimitEstimated, "The engine gave no token count, or none for each chunk where chunks held several."},
	{limitBuffered, "The answer arrived at once, so it has no decode rate."},
	{limitHiddenTokens, "The engine counted reasoning that it never streamed."},
	{limitProxyNotes, "The stream opened with text that the engine did not count, at another pace."},
	{limitOverran, "The engine ran past `max_tokens`."},
	{LimitNoDrafts, "Speculation was asked for, and nothing was drafted."},
	{LimitRemembered, "Speculation gave over 5% of the tokens only because their prompts came again. No decision rests on that."},
	{limitRejectedFields, "The server refused an optional field of the request."},
	{limitQueued, "Fewer requests were generating at once than were sent, or the engine has too few slots."},

	{limitThrottled, "A device gave a throttle reason in at least 5% of its samples, and at least 3."},
	{limitBusyMachine, "Other processes used 15% of the CPU or a device in 20% of the samples, and at least 5."},
	{limitTurnsByLaunch, "Turns by prompt were planned, and the arms could not take them."},
	{limitNotIdle, "In this run's turns, resting engines used over 5% of a core, or others over 15% of its device."},
	{limitPartialOffload, "Part of the model ran on the CPU. Energy then needs the CPU's meter too."},
	{limitSpilled, "A card's driver kept in the host's memory what the engine meant for the card."},
	{limitGPUAssisted, "The weights are on the CPU, and the engine also holds memory on a GPU."},
	{limitStalled, "A request waited a second or more for its first token, and 20 times as long as its peers."},
	{limitCPUFallback, "An accelerator was asked for, and the engine ran on the CPU."},
	{limitPlacementUnknown, "An accelerator was asked for, and nothing shows where the engine ran."},
	{limitAboveCeiling, "The decode rate is above the bandwidth ceiling, with no speculation known."},
	{limitIdentity, "The engine's binary, flags or model file are unknown."},
	{limitStaleBuild, "The engine's git checkout has changed since it was built."},
	{limitStated, "The recipe has `limits` of its own."},

	{limitOwnAnswers, "A conversation had no recorded answers, so later turns held the model's own."},
	{limitRereadEstimated, "The engine has no tokenizer to ask, so shared tokens were estimated from the texts."},
	{limitToolCalls, "An expected tool call was wrong, malformed or cut."},

	{limitFailedRequests, "Requests failed."},
	{limitTruncated, "Requests were cut by the context size."},
	{limitGateFailed, "A gate was violated."},
	{limitGateUnchecked, "A gate could not be checked, and no other limit says why."},
	{limitGateWaived, "The recipe waives a gate that did not pass, other than those of the output."},
	{limitNoRate, "A rate is withheld: a hidden cache would make it wrong, or a test's answer could not give it."},
	{limitCacheBlocks, "The engine's cache keeps large blocks, so a test also read the end of its depth."},
	{limitEndedEarly, "The engine did not hold an answer to its test's length. Below half of that it has no rate."},
	{limitIncomplete, "The run did not come to its end."},
	{LimitRefused, "In the ledger: this arm was dropped, or a tuning's guard refused it, so it holds no record."},
	{LimitTextUnchecked, "In the ledger: no reference has checked the text of this candidate, draft, load or conversation."},
	{limitImported, "Another tool measured it, under that tool's definitions."},
}

var comparisonLimitSpecs = []LimitSpec{
	{LimitDiffers, "The model file, quantization, engine kind, device, token cap, sampling or load differs."},
	{LimitNoFidelity, "The model files differ, or a KV cache is quantized, and [fidelity](../fidelity.md) has no figure for that."},
	{LimitNotInterleaved, "The runs were picked from history."},
	{LimitStoppedEarly, "A planned look ended the experiment."},
	{LimitDecidingDepth, "A whole scope's figures are those of one depth or load."},
	{LimitTooNoisy, "A workload's interval was too wide to show."},
	{LimitAttached, "A side is an attached server. The result holds for those two processes only."},
	{LimitSurvivors, "A side had failures."},
	{LimitMixed, "A side holds several configurations."},
	{LimitRetracted, "A side holds a retracted run."},
}

var fidelityLimitSpecs = []LimitSpec{
	{limitLowerBound, "Always. The divergence is that of the likeliest tokens, with the rest as one."},
	{limitFewTokens, "The text or the engine gave fewer positions than were asked for."},
}

var tuningLimitSpecs = []LimitSpec{
	{"untried", "Some candidates were not measured. The text says why."},
	{"search-cut", "The budget ended the search early."},
	{"scaled-down", "To fit the budget, each launch sent less work than it could."},
	{"not-filled", "The budget did not allow filling the whole context."},
	{"defaults-unsound", "The model fails a gate under the defaults too, so that gate was waived."},
	{"slow-when-full", "A leader was passed over, because it failed or was slow with the context full."},
	{"lossy", "A setting that changes the model's answers was allowed by `--max-kld`. The text has its figure."},
	{"too-lossy", "A setting changed the model's answers by more than was allowed."},
	{"no-held-out", "The suite has no held-out prompts."},
	{LimitHeldOutStale, "The held-out prompts are no longer fresh."},
	{"unguarded", "No other lane was measured."},
	{"guard-unsettled", "A guard passed, but its interval does not rule out a larger loss than it allows."},
}
