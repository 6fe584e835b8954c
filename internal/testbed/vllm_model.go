package testbed

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// vllmWords is how many words the model knows: w0, w1 and so on. Each is exactly one token.
const vllmWords = 1021

// writeVLLMModel writes a Hugging Face model folder with a tokenizer and no weights, and returns its path.
func writeVLLMModel(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	vocabulary := []string{`"<unk>": 0`, `"<s>": 1`, `"</s>": 2`}
	for word := range vllmWords {
		vocabulary = append(vocabulary, fmt.Sprintf(`"w%d": %d`, word, len(vocabulary)))
	}
	WriteFile(t, dir, "tokenizer.json", fmt.Sprintf(`{
		"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"},
		"model": {"type": "WordLevel", "unk_token": "<unk>", "vocab": {%s}}}`, strings.Join(vocabulary, ", ")))
	WriteFile(t, dir, "tokenizer_config.json", `{
		"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>",
		"chat_template": "{% for message in messages %}{{ message.content }} {% endfor %}"}`)
	WriteFile(t, dir, "config.json", fmt.Sprintf(`{
		"model_type": "llama", "architectures": ["StandInForCausalLM"], "dtype": "float16",
		"vocab_size": %d, "bos_token_id": 1, "eos_token_id": 2, "max_position_embeddings": 131072,
		"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}`, len(vocabulary)))
	return dir
}

// vllmPrompt is a prompt of exactly this many tokens. Of two prompts with one seed, the shorter is a prefix of the longer.
func vllmPrompt(seed uint64, tokens int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	words := make([]string, tokens)
	for i := range words {
		words[i] = fmt.Sprint("w", random.IntN(vllmWords))
	}
	return strings.Join(words, " ")
}
