export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <path d="M3 4h6v4h4V4h6v4h4V4h6v17a3 3 0 0 1-3 3H14l-7 6v-6H6a3 3 0 0 1-3-3z" />
      <path d="M9 14h14M9 19h9" />
    </svg>
  );
}
