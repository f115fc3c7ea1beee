/** Unpacks what `tfprof_widgets/views/codec.py` packs. */

const ARRAY_TYPES = {
  float64: Float64Array,
  float32: Float32Array,
  int32: Int32Array,
  uint32: Uint32Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
};
const HEADER_BYTES = 8;

type ArrayReference = [type: keyof typeof ARRAY_TYPES, offset: number, length: number];

/** A Blob takes any kind of buffer that a host hands over, and honours a view's offset. */
export async function decode<T>(packet: BlobPart): Promise<T> {
  const unzipped = new Blob([packet]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unzipped).arrayBuffer();
  const textBytes = Number(new DataView(buffer).getBigUint64(0, true));
  const spec = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, HEADER_BYTES, textBytes)), (_, value) => {
    if (!value?.$array) return value;
    const [type, offset, length]: ArrayReference = value.$array;
    return new ARRAY_TYPES[type](buffer, HEADER_BYTES + textBytes + offset, length);
  });
  if (spec.error) throw new Error(spec.error);
  return spec;
}

export function decodeBase64<T>(text: string): Promise<T> {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return decode(bytes);
}
