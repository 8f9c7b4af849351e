export default { model: {} }
