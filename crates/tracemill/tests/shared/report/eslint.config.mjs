import js from '@eslint/js';

export default [
  js.configs.recommended,
  // The page joins its scripts into one, and the type checker finds the names that none defines.
  { languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off', 'no-unused-vars': ['error', { vars: 'local' }] } },
];
