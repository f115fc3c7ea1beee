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

type ArrayReference = [type: keyof typeof ARRAY_TYPES, offset: number, length: number, isDeltas: boolean];

function readArray(buffer: ArrayBuffer, base: number, [type, offset, length, isDeltas]: ArrayReference) {
  const array = new ARRAY_TYPES[type](length);
  const size = array.BYTES_PER_ELEMENT;
  const bytes = new Uint8Array(array.buffer);
  for (let byte = 0; byte < size; byte++) {
    const plane = new Uint8Array(buffer, base + offset + byte * length, length);
    for (let index = 0; index < length; index++) if (plane[index]) bytes[index * size + byte] = plane[index];
  }
  if (isDeltas) for (let index = 1; index < length; index++) array[index] += array[index - 1];
  return array;
}

/** A Blob takes any kind of buffer that a host hands over, and honours a view's offset. */
export async function decode<T>(packet: BlobPart): Promise<T> {
  const unzipped = new Blob([packet]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unzipped).arrayBuffer();
  const textBytes = Number(new DataView(buffer).getBigUint64(0, true));
  const spec = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, HEADER_BYTES, textBytes)), (_, value) => {
    return value?.$array ? readArray(buffer, HEADER_BYTES + textBytes, value.$array) : value;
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
