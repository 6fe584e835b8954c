package testbed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	firstByteToken = 3
	vocabularySize = firstByteToken + 256
)

// GGUF's codes for the types of values.
const (
	ggufUint32  uint32 = 4
	ggufInt32   uint32 = 5
	ggufFloat32 uint32 = 6
	ggufString  uint32 = 8
	ggufArray   uint32 = 9
)

// TinyModel is a one-layer llama model in GGUF. It writes only letters and never
// stops early, so a request gets exactly the tokens it asks for.
func TinyModel() []byte { return ModelOfSize(64, 128) }

// ModelOfSize is TinyModel with a wider layer, for a step that takes a time that can be measured.
func ModelOfSize(embeddingSize, feedForwardSize uint64) []byte {
	var m ggufModel
	m.key("general.architecture", ggufString, "llama")
	m.key("llama.context_length", ggufUint32, uint32(32768))
	m.key("llama.embedding_length", ggufUint32, uint32(embeddingSize))
	m.key("llama.block_count", ggufUint32, uint32(1))
	m.key("llama.feed_forward_length", ggufUint32, uint32(feedForwardSize))
	m.key("llama.attention.head_count", ggufUint32, uint32(2))
	m.key("llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5))
	m.key("tokenizer.ggml.model", ggufString, "llama")
	m.key("tokenizer.ggml.tokens", ggufArray, ggufString, uint64(vocabularySize), "<unk>", "<s>", "</s>")
	tokenTypes := []int32{2, 3, 3}
	for b := range 256 {
		m.keys.put(fmt.Sprintf("<0x%02X>", b))
		tokenTypes = append(tokenTypes, 6)
	}
	m.key("tokenizer.ggml.token_type", ggufArray, ggufInt32, uint64(vocabularySize), tokenTypes)

	random := rand.New(rand.NewPCG(1, 2))
	noise := func(uint64) float32 { return float32(random.NormFloat64() * 0.02) }
	// The first dimension of every token steers the output to a-z; random bytes would be invalid UTF-8.
	m.tensor("token_embd", func(i uint64) float32 {
		if i%embeddingSize == 0 {
			return 100
		}
		return noise(i)
	}, embeddingSize, vocabularySize)
	m.tensor("output", func(i uint64) float32 {
		switch letter := int(i/embeddingSize) - firstByteToken; {
		case i%embeddingSize != 0:
			return noise(i)
		case letter >= 'a' && letter <= 'z':
			return 5
		default:
			return -5
		}
	}, embeddingSize, vocabularySize)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		m.tensor(name, func(uint64) float32 { return 1 }, embeddingSize)
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		m.tensor("blk.0.attn_"+name, noise, embeddingSize, embeddingSize)
	}
	m.tensor("blk.0.ffn_gate", noise, embeddingSize, feedForwardSize)
	m.tensor("blk.0.ffn_up", noise, embeddingSize, feedForwardSize)
	m.tensor("blk.0.ffn_down", noise, feedForwardSize, embeddingSize)

	var file ggufBuffer
	file.put([]byte("GGUF"), uint32(3), m.tensorCount, m.keyCount, m.keys.Bytes(), m.tensors.Bytes())
	file.pad()
	return append(file.Bytes(), m.weights.Bytes()...)
}

type ggufModel struct {
	keys, tensors, weights ggufBuffer
	keyCount, tensorCount  uint64
}

func (m *ggufModel) key(name string, typeAndValue ...any) {
	m.keyCount++
	m.keys.put(name)
	m.keys.put(typeAndValue...)
}

func (m *ggufModel) tensor(name string, weight func(i uint64) float32, dimensions ...uint64) {
	const float32Tensor = uint32(0)
	m.tensorCount++
	m.tensors.put(name+".weight", uint32(len(dimensions)), dimensions, float32Tensor, uint64(m.weights.Len()))
	count := uint64(1)
	for _, dimension := range dimensions {
		count *= dimension
	}
	for i := range count {
		m.weights.put(weight(i))
	}
	m.weights.pad()
}

type ggufBuffer struct{ bytes.Buffer }

func (b *ggufBuffer) put(values ...any) {
	for _, value := range values {
		if text, isText := value.(string); isText {
			b.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(b, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (b *ggufBuffer) pad() { b.Write(make([]byte, (32-b.Len()%32)%32)) }
